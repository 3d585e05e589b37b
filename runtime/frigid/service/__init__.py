"""The gRPC service `frigid.v1.Frigid`, and its client."""

DEFAULT_ADDRESS = "127.0.0.1:50051"
