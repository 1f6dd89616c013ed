"""Planning what must run, and running each job in a process of its own."""
