from abtest.agent.coverage.instructions import Instruction, differing


def listing(*rows):
    """Each row is a text, or a text and the rows that it jumps to. An offset is a row's number."""
    return [
        Instruction(n, row) if isinstance(row, str) else Instruction(n, row[0], row[1:]) for n, row in enumerate(rows)
    ]


def test_only_the_instructions_that_were_added_differ_although_a_jump_has_grown():
    before = listing("test", ("je", 3), "call a", "ret")
    after = listing("test", ("je", 5), "call a", "call b", "call c", "ret")
    assert (differing(before, after), differing(after, before)) == ([], [3, 4])


def test_a_jump_that_leads_elsewhere_differs():
    before, after = (listing("test", ("je", target), "call a", "call b", "ret") for target in (3, 4))
    assert differing(before, after) == differing(after, before) == [1]


def test_padding_does_not_count():
    assert differing(listing("mov", "nopl 0x0(%rax)", "add", ("jmp", 1)), listing("mov", "add", ("jmp", 1))) == []


def test_a_table_of_jumps_is_the_same_if_each_entry_leads_to_the_same_code():
    before = listing(("lea", 2, 4), "jmp *%rax", "call a", "ret", "call b", "ret")
    grown = listing(("lea", 2, 5), "jmp *%rax", "call a", "call c", "ret", "call b", "ret")
    swapped = listing(("lea", 4, 2), "jmp *%rax", "call a", "ret", "call b", "ret")
    assert (differing(grown, before), differing(swapped, before)) == ([3], [0])
