"""A function has one name, whoever spells it."""

import pytest

from abtest.agent.profiling.symbols import plain_name


@pytest.mark.parametrize(
    ("spelled", "name"),
    [
        ("XLogInsert.part.0", "XLogInsert"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("shop::Ledger::owed(std::string const&) const [clone .cold]", "shop::Ledger::owed"),
        ("(anonymous namespace)::helper(int)", "helper"),
        ("unsigned int Grid<std::pair<int, int> >::hash<3>(int (*)(int))", "Grid::hash"),
        ("std::vector<int>::operator[](unsigned long)", "std::vector::operator[]"),
        ("bool operator<(A const&, A const&)", "operator<"),
        ("app::Index::contains::h0123456789abcdef", "app::Index::contains"),
        ("<app::Index as core::fmt::Debug>::fmt", "<app::Index as core::fmt::Debug>::fmt"),
    ],
)
def test_plain_names(spelled, name):
    assert plain_name(spelled) == name
