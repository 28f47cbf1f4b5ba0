"""The test cases beside a plan."""
