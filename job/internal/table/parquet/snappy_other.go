//go:build !amd64

package parquet

func expandCommon(dst []byte, d int, src []byte, s int) (int, int) {
	return expandCommonPortable(dst, d, src, s)
}
