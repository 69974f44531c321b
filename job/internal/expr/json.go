package expr

import "encoding/json"

func checkJSON(c *call) error {
	return eachText(c, doesNotConvert, func(dst []byte, row int) ([]byte, bool) {
		return append(dst, c.bytes(0, row)...), json.Valid(c.bytes(0, row))
	})
}
