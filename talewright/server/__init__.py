"""HTTP and Socket.IO: validate, call the session, and translate what comes back."""
