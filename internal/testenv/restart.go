package testenv

// Restart kills the server without letting it save, and starts it again. A Redis so
// goes back to its last SAVE.
func (s *Server) Restart() {
	s.t.Helper()
	s.kill()
	s.Start()
}
