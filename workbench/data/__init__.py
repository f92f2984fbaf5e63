"""Users' data, from files, frames and literals to named arrays."""
