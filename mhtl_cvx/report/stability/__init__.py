"""A stability sweep as text (`text`), as figures (`plots`) and as one HTML page (`page`)."""
