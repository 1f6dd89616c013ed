"""The static site: plain files that need no server and no other host."""
