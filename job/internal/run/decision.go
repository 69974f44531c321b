package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/output"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/storage"
)

// Outcome is how a run ended.
type Outcome struct {
	Failure string         `json:"failure,omitempty"` // if empty, the files are published
	Started time.Time      `json:"started"`
	Stages  []StageSummary `json:"stages"`
	Target  output.Target  `json:"target"`
	Printed bool           `json:"printed,omitempty"` // the files are in the run's folder, for standard output
	Files   []output.File  `json:"files,omitempty"`
	// InputFiles counts the files of each table.
	InputFiles map[string]int `json:"inputFiles"`
	BadRows    []table.BadRow `json:"badRows,omitempty"`
	BadRowsURL string         `json:"badRowsURL,omitempty"`
}

// Progress returns what the run has done so far.
func (d *Driver) Progress() *Outcome {
	o := &Outcome{InputFiles: map[string]int{}, Printed: d.job.prints()}
	if len(d.rounds) == 0 {
		return o
	}
	o.Started, o.Target = d.plan.Started, d.rounds[len(d.rounds)-1].Target
	for name, t := range d.plan.Tables {
		o.InputFiles[name] = len(t.Files)
	}
	for _, seal := range d.validSeals() {
		o.Stages = append(o.Stages, seal.Summary)
	}
	return o
}

// Abandon ends the run for a fault that resuming could not mend, unless it has been decided otherwise already.
func (d *Driver) Abandon(ctx context.Context, cause error) (Step, error) { return d.decide(ctx, cause) }

func (d *Driver) decide(ctx context.Context, failure error) (Step, error) {
	decision := &decisionRecord{Outcome: *d.Progress(), Nonce: d.plan.Nonce, Fingerprint: d.plan.Fingerprint}
	if failure != nil {
		decision.Failure = failure.Error()
	} else {
		seen := map[table.BadRow]bool{} // A table may be scanned twice.
		for _, seal := range d.validSeals() {
			decision.Files = append(decision.Files, seal.Files...)
			for _, row := range seal.BadRows {
				if !seen[row] {
					seen[row], decision.BadRows, decision.BadRowsURL = true, append(decision.BadRows, row), d.job.Folder+badRowsName
				}
			}
		}
		decision.Files = decision.Target.Published(decision.Files)
	}
	if _, err := establish(ctx, d.job.Store, d.job.Folder+timelineName, d.timeline()); err != nil {
		return Step{}, err
	}
	decision, err := establish(ctx, d.job.Store, d.job.Folder+decisionName, decision)
	if err != nil {
		return Step{}, err
	}
	return d.carryOut(ctx, decision)
}

// Finished returns result.json if a run that this driver has been part of has one, and otherwise nil.
func (d *Driver) Finished(ctx context.Context) []byte {
	if d.plan == nil {
		return nil
	}
	result, err := d.job.Store.Get(ctx, d.job.Folder+resultName)
	if err != nil {
		return nil
	}
	return result
}

// conclude finishes a run that has been decided, by this driver or another. ok is false if it has not been.
func (d *Driver) conclude(ctx context.Context) (step Step, ok bool, err error) {
	job := d.job
	data, err := job.Store.Get(ctx, job.Folder+decisionName)
	if errors.Is(err, storage.ErrNotFound) {
		return Step{}, false, nil
	}
	if err != nil {
		return Step{}, false, fmt.Errorf("read decision: %w", err)
	}
	// Of a finished run's decision, which any earlier version may have written, only this much is needed.
	var lasting struct {
		Fingerprint map[string]string `json:"fingerprint"`
	}
	if err := json.Unmarshal(data, &lasting); err != nil {
		return Step{}, true, fmt.Errorf("decode decision: %w", err)
	}
	if err := job.checkFingerprint(lasting.Fingerprint); err != nil {
		return Step{}, true, err
	}
	if step.Result, err = job.Store.Get(ctx, job.Folder+resultName); err == nil {
		return step, true, sweep(ctx, job.Store, job.Folder)
	} else if !errors.Is(err, storage.ErrNotFound) {
		return Step{}, true, fmt.Errorf("read result: %w", err)
	}
	decision := new(decisionRecord)
	if err := json.Unmarshal(data, decision); err != nil {
		return Step{}, true, fmt.Errorf("decode decision: %w", err)
	}
	step, err = d.carryOut(ctx, decision)
	return step, true, err
}

// carryOut can be repeated from any point.
func (d *Driver) carryOut(ctx context.Context, decision *decisionRecord) (Step, error) {
	job, outcome := d.job, decision.Outcome
	if outcome.Failure == "" {
		if err := d.publish(ctx, decision); fault.IsInvalid(err) {
			outcome.Failure, outcome.Files = err.Error(), nil
		} else if err != nil {
			return Step{}, fmt.Errorf("publish: %w", err)
		}
	}
	if len(outcome.BadRows) > 0 {
		if _, err := establish(ctx, job.Store, outcome.BadRowsURL, &outcome.BadRows); err != nil {
			return Step{}, err
		}
	}
	result, err := job.Describe(&outcome)
	if err != nil {
		return Step{}, err
	}
	if err = job.Store.Create(ctx, job.Folder+resultName, result); errors.Is(err, storage.ErrExists) {
		result, err = job.Store.Get(ctx, job.Folder+resultName)
	}
	if err != nil {
		return Step{}, fmt.Errorf("write result: %w", err)
	}
	return Step{Result: result}, sweep(ctx, job.Store, job.Folder, outcome.Files...)
}

func (d *Driver) publish(ctx context.Context, decision *decisionRecord) error {
	job := d.job
	if !decision.Printed {
		return output.Publish(ctx, job.Store, decision.Target, job.Work, job.Folder+decision.Nonce, decision.Files)
	}
	err := inParallel(ctx, len(decision.Files), func(ctx context.Context, i int) error {
		return job.Store.Complete(ctx, decision.Files[i].Upload)
	})
	if err != nil {
		return err
	}
	return output.Print(ctx, job.Store, decision.Target, decision.Files, job.Stdout)
}

// sweep removes all but the lasting records of a run that has its result. The plan goes last, so that a run without
// one needs no sweeping. Aborting an upload that was published does nothing: naming those only saves the requests.
func sweep(ctx context.Context, store storage.Store, folder string, published ...output.File) error {
	if _, err := store.Stat(ctx, folder+planName); errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	return removeScratch(ctx, store, folder, published...)
}

func removeScratch(ctx context.Context, store storage.Store, folder string, published ...output.File) error {
	err := output.AbortRecorded(ctx, store, folder+ledgerFolder, published)
	if err == nil {
		scratch := []string{dataFolder, stagesFolder, roundsFolder, ledgerFolder, printFolder, signsFolder}
		err = inParallel(ctx, len(scratch), func(ctx context.Context, i int) error { return store.DeleteFolder(ctx, folder+scratch[i]) })
	}
	if err == nil {
		err = store.Delete(ctx, folder+planName)
	}
	if err != nil {
		return fmt.Errorf("clean up after the run: %w", err)
	}
	return nil
}

// checkConditionalWrites refuses a store that lets a second writer replace a record, as all else rests on that.
func checkConditionalWrites(ctx context.Context, job *Job) error {
	if !storage.IsRemote(job.Folder) {
		return nil
	}
	url := job.Folder + stagesFolder + "probe"
	for range 2 {
		if err := job.Store.Create(ctx, url, []byte("{}")); errors.Is(err, storage.ErrExists) {
			return nil
		} else if err != nil {
			return fmt.Errorf("create record: %w", err)
		}
	}
	return errors.Join(job.Store.Delete(ctx, url),
		fault.Invalidf("the store of %s ignores conditional writes (If-None-Match), which tenon needs; upgrade it, or put work elsewhere", job.Work))
}
