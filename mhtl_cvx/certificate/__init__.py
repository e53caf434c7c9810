"""What is trusted: exact bounds, solutions and the certificate file. Nothing here believes a solver."""
