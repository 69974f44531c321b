package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenon/tenon/storage"
)

// Signs of life tell a run that is under way from one that is dead. They only advise people and Clean: no invariant
// rests on them, or on a clock.
const (
	signsFolder  = "signs/"
	signInterval = time.Minute
	// signGrace is how long a driver that never said it stopped counts as alive.
	signGrace = 5 * signInterval
)

type signRecord struct {
	Time    time.Time `json:"time"`
	Stopped string    `json:"stopped,omitempty"` // the error that the driver left with
}

// Pulse leaves a driver's signs of life, each in place of the one before.
type Pulse struct {
	job  *Job
	last string
	stop context.CancelFunc
	done chan struct{}
}

// StartPulse starts to leave signs. The plan of a new run is sign enough at first, so a short run leaves none.
func (d *Driver) StartPulse(ctx context.Context) *Pulse {
	p := &Pulse{job: d.job, done: make(chan struct{})}
	if time.Since(d.plan.Started) > signInterval || d.resumed {
		p.sign(ctx, "")
	}
	ctx, p.stop = context.WithCancel(ctx)
	go func() {
		defer close(p.done)
		for ticks := time.Tick(signInterval); ; {
			select {
			case <-ticks:
				p.sign(ctx, "")
			case <-ctx.Done():
				return
			}
		}
	}()
	return p
}

func (p *Pulse) sign(ctx context.Context, stopped string) {
	url := p.job.Folder + signsFolder + newNonce()
	if _, err := establish(ctx, p.job.Store, url, &signRecord{time.Now().UTC(), stopped}); err != nil {
		p.job.Logger.Debug("leave a sign of life", "error", err)
		return
	}
	p.erase(ctx)
	p.last = url
}

func (p *Pulse) erase(ctx context.Context) {
	if p.last != "" {
		_ = p.job.Store.Delete(ctx, p.last) // A sign that stays only grows old.
	}
}

// Stop ends the signs. If the run is unfinished, cause says why, and is left for whoever asks for the run's status.
func (p *Pulse) Stop(ctx context.Context, finished bool, cause error) {
	p.stop()
	<-p.done
	const patience = 5 * time.Second // The store may be the cause.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if finished {
		p.erase(ctx)
	} else {
		p.sign(ctx, cause.Error())
	}
}

// readSigns notes in s when a driver was last seen, and whether one may be alive.
func (s *Status) readSigns(ctx context.Context, store storage.Store) error {
	for object, err := range store.List(ctx, s.folder+signsFolder) {
		var sign *signRecord
		if err == nil {
			sign, err = need[signRecord](ctx, store, object.URL)
		}
		if errors.Is(err, storage.ErrNotFound) { // replaced just now
			sign = &signRecord{Time: time.Now().UTC()}
		} else if err != nil {
			return fmt.Errorf("read signs of life: %w", err)
		}
		s.Alive = s.Alive || sign.Stopped == "" && time.Since(sign.Time) < signGrace
		if sign.Time.After(s.LastSeen) {
			s.LastSeen, s.Stopped = sign.Time, sign.Stopped
		}
	}
	if s.LastSeen.IsZero() {
		s.LastSeen, s.Alive = s.Started, time.Since(s.Started) < signGrace
	}
	return nil
}
