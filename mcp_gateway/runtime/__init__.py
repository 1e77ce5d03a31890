"""What runs for as long as a gateway does: the writer, the model, chores, logs and metrics."""
