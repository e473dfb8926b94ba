"""The user's repository, which is only read, and abtest's own, which holds the trees."""
