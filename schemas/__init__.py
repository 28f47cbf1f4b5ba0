"""The protocol's data: messages, Tools, Calls, Requests, Solutions and JSON Schema helpers."""
