"""`fleetlog work`: `loop` takes tasks, and `attempt` sees one through, with the help of the other modules."""
