"""The log on NATS JetStream: connecting, appending, following, and the server's clock."""
