"""The functions that `agentrun` exports."""
