"""Dense and sparse factors, and the diagnostics that every least-squares job shares."""
