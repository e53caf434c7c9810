"""One method a file. Each declares the problems that it takes, and yields points or witnesses."""
