package output

import (
	"context"
	"fmt"
	"io"

	"github.com/tenon/tenon/job/internal/table/csv"
	"github.com/tenon/tenon/storage"
)

const printBuffer = 4 << 20

// Print writes files to w as one CSV with one header. They must have been written without headers, and completed.
func Print(ctx context.Context, store storage.Store, t Target, files []File, w io.Writer) error {
	t.CSV.Header = true
	if err := csv.NewFile(w, t.Fields, t.CSV).Close(); err != nil {
		return fmt.Errorf("print the header: %w", err)
	}
	buffer := make([]byte, printBuffer)
	for _, file := range inNameOrder(files) {
		if err := printFile(ctx, store, file, w, buffer); err != nil {
			return fmt.Errorf("print the rows: %w", err)
		}
	}
	return nil
}

func printFile(ctx context.Context, store storage.Store, file File, w io.Writer, buffer []byte) error {
	reader, err := store.Open(ctx, storage.Object{URL: file.URL, Size: file.Size})
	if err != nil {
		return err
	}
	defer reader.Close()
	// The wrapper hides w's ReadFrom, which would read in pieces of 32 KiB, each a request.
	n, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(reader, 0, file.Size), buffer)
	if err == nil && n < file.Size {
		return fmt.Errorf("read %s: %w", file.URL, io.ErrUnexpectedEOF)
	}
	return err
}
