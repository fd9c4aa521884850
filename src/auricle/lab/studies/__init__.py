"""The tests that reviewers asked of each paper, all on one paired protocol."""
