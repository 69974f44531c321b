// Package together makes independent requests at once, so that they take one wait.
package together

import (
	"cmp"
	"sync"
)

// Do lets each request finish. Its error is the first in their order, and so doesn't depend on timing.
func Do(requests ...func() error) error {
	failures := make([]error, len(requests))
	var all sync.WaitGroup
	for i, request := range requests {
		all.Go(func() { failures[i] = request() })
	}
	all.Wait()
	return cmp.Or(failures...)
}
