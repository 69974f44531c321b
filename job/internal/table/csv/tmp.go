package csv
func isInteger(b []byte) bool { return len(b) > 0 && isDigit(b[len(b)-1]) }
