"""Files that stories come in and go out as. Each is read into a `Document`, or written from one."""
