"""Pure statistics: samples become effects, and effects say when to stop. docs/method.md has the reasons."""
