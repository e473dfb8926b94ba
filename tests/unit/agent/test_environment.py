"""What is removed below a prefix for Python's byte code."""

from abtest.agent.building.environment import forget_byte_code


def test_a_link_below_the_prefix_is_not_followed(tmp_path):
    """A patch may write below the prefix, and the agent may remove what the patch may not."""
    arm, prefix = tmp_path / "run" / "arm", tmp_path / "prefix"
    arm.mkdir(parents=True)
    link = prefix / arm.parent.relative_to("/")
    link.parent.mkdir(parents=True)
    link.symlink_to(arm.parent)
    forget_byte_code(str(arm), {"PYTHONPYCACHEPREFIX": str(prefix)})
    assert arm.is_dir()
