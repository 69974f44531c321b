package k8s

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/tenon/tenon/job"
)

// inProcessPods runs each task as its pod would: from what is in the Job's manifest.
type inProcessPods struct {
	*scheduler
	t *testing.T
}

func (e inProcessPods) Schedule(
	ctx context.Context, stages []job.Stage, _ func(int) (map[int]time.Duration, error),
) error {
	for _, released := range stages {
		for task := range released.Tasks {
			pod := e.newStage(released, nil).manifest("name", []int{task}, 1).Spec.Template
			args := pod.Spec.Containers[0].Args
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "$$", "$") // as the kubelet does
			}
			if shown := fmt.Sprint(pod); strings.Contains(shown, "hidden") {
				e.t.Errorf("the manifest has a variable's value: %s", shown)
			}
			e.t.Setenv(envTasks, pod.Annotations[noteTasks])
			e.t.Setenv("JOB_COMPLETION_INDEX", "0")
			if _, err := RunPod(ctx, args, job.Options{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestATaskPodReachesTheDatabases(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("DB", "sqlite:"+folder+"/hidden.db")
	if err := os.WriteFile("t.csv", []byte("id\n1\n2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, settings := range [][]string{
		{"tables.t=t.csv", `output={url: "${DB}", table: copy}`},
		{`tables.t={url: "${DB}", table: copy}`, "output=out.csv"},
	} {
		e := newFakeCluster(nil).newDriver(t, job.Resources{}).scheduler
		spec, err := job.Load("",
			append(settings, "query=SELECT * FROM t", "work=work", "kubernetes.smallStageSize=0")...)
		if err == nil {
			e.taskConfig, err = spec.TaskConfig()
		}
		if err != nil {
			t.Fatal(err)
		}
		result, err := job.Run(t.Context(), spec, job.Options{Scheduler: inProcessPods{e, t}})
		if err != nil || result.Output.Rows != 2 {
			t.Fatalf("%v: got %+v, %v", settings, result, err)
		}
	}
}
