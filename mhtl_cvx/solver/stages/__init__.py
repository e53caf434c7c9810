"""One method a file. A stage is a function of a `Task` that yields what it finds, and changes nothing."""
