"""What the tests share: a workspace to drive, and data to put in it."""
