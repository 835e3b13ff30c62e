"""The analysis worker process, and the supervisor's scheduling and monitoring of it."""
