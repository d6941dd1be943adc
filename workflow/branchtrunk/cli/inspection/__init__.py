"""`branchtrunk inspect`."""
