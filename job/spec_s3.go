package job

import "github.com/tenon/tenon/storage"

// newStore returns the store through which the job's URLs are reached.
func (s *Spec) newStore() storage.Store { return storage.New() }
