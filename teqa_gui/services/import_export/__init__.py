"""Import of records and recordings from outside the clinic."""
