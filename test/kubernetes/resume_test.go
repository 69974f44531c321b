//go:build kubernetes

package kubernetes

import (
	"fmt"
	"os"
	"os/exec"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// testResume stops a stage of 18 tasks when all but 3 have committed.
func testResume(n *namespace) {
	const tasks, rowsEach = 18, 1000
	const fileBytes = len("id\n") + rowsEach*len("100000\n")
	var want []string
	for file := range tasks {
		n.put(n.t, fmt.Sprintf("parts/%02d.csv", file), table("id", rowsEach, func(i int) string {
			want = append(want, fmt.Sprintln(100_000+file*rowsEach+i))
			return fmt.Sprint(100_000 + file*rowsEach + i)
		}))
	}
	args := func(more ...string) []string {
		return append(n.onKubernetes(append(more, "tables.orders=${LAKE}/parts/", "query=SELECT * FROM orders",
			fmt.Sprint("tuning.splitSize=", fileBytes), "resources.parallelism=6")...), "--run="+n.name)
	}
	b := n.newBarrier("2", "9", "16")
	b.reduces.open()
	first := exec.CommandContext(n.t.Context(), n.tenon, args(b.setting)...)
	if err := first.Start(); err != nil {
		n.t.Fatal(err)
	}
	n.await("15 tasks to finish, and 3 to be held", func() bool {
		pods := n.pods("map")
		running := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return ending(pod).Reason != "" })
		return len(slices.DeleteFunc(pods, isBackup)) == tasks && len(slices.DeleteFunc(running, isBackup)) == 3
	})
	if err := first.Process.Signal(os.Interrupt); err != nil {
		n.t.Fatal(err)
	}
	if _ = first.Wait(); first.ProcessState.ExitCode() != 1 {
		n.t.Fatal(first.ProcessState)
	}
	n.awaitNothingLeft()

	before := len(n.pods(""))
	n.run(n.t, args()...)
	n.wantRows(want)
	n.awaitAllEnded()
	jobs := n.jobs()
	if started := len(n.pods("")) - before; started != 3 || len(jobs) != 1 ||
		jobs[0].Spec.Template.Annotations["tenon/tasks"] != "2,9,16" {
		n.t.Errorf("resuming started %d pods, of the Jobs %v", started, jobs)
	}
}
