package k8s

import (
	"fmt"
	"strings"
)

// mostRanges keeps a list of tasks far below the 128 KiB that one variable of a process may hold.
const mostRanges = 2000

// formatTasks writes ascending indexes as Kubernetes does, as in "0-3,7". It returns how many of them fit.
func formatTasks(tasks []int) (text string, count int) {
	var ranges []string
	for count < len(tasks) && len(ranges) < mostRanges {
		first := tasks[count]
		for count++; count < len(tasks) && tasks[count] == tasks[count-1]+1; {
			count++
		}
		if last := tasks[count-1]; last > first {
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, last))
		} else {
			ranges = append(ranges, fmt.Sprint(first))
		}
	}
	return strings.Join(ranges, ","), count
}

// parseTasks reads what formatTasks wrote.
func parseTasks(text string) (tasks []int, err error) {
	for part := range strings.SplitSeq(text, ",") {
		var first, last int
		switch found, _ := fmt.Sscanf(part, "%d-%d", &first, &last); found {
		case 0:
			return nil, fmt.Errorf("%.60q is not a list of tasks", text)
		case 1:
			last = first
		}
		for task := first; task <= last; task++ {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}
