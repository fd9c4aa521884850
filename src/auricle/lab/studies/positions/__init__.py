"""Which position encoding survives long audio? The reviewers' tests of LearnLin."""
