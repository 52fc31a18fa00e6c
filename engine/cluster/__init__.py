"""Workers, which take runs from the queue of a PostgreSQL database."""
