"""The tests that reviewers asked of TensorSLM."""
