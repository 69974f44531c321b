package optimize

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/plantest"
)

func TestPlans(t *testing.T) {
	plantest.Run(t, func(t *testing.T, c plantest.Case) string {
		before := format(c.Plan)
		optimized := Optimize(c.Plan, plantest.Tables())
		if format(c.Plan) != before {
			t.Error("the bound plan has changed")
		}
		stored, err := json.Marshal(optimized)
		var loaded logical.Plan
		if err == nil {
			err = json.Unmarshal(stored, &loaded)
		}
		if err != nil {
			t.Fatal(err)
		}
		return format(&loaded)
	})
}

// format leaves out the projections, as the names of columns show what those compute.
func format(plan *logical.Plan) string {
	var text strings.Builder
	var write func(n logical.Node, indent string)
	write = func(n logical.Node, indent string) {
		if _, isProject := n.(*logical.Project); !isProject {
			fmt.Fprintf(&text, "%s%s\n", indent, formatNode(n, plan.Names))
			indent += "  "
		}
		for _, input := range n.Inputs() {
			write(input, indent)
		}
	}
	for _, shared := range plan.Shared {
		fmt.Fprintf(&text, "result %d%s\n", shared.ID, plan.Names.List(": ", shared.Root.Columns()))
		write(shared.Root.Node, "  ")
	}
	for _, output := range plan.Outputs {
		write(output.Root.Node, "")
	}
	return text.String()
}

func formatNode(n logical.Node, names logical.Names) string {
	switch n := n.(type) {
	case *logical.Scan:
		line := "scan " + n.Table + names.List(": ", n.Out)
		for _, c := range n.Out {
			if c.Type.Kind.IsNested() {
				line += "; " + c.Type.String()
			}
		}
		return line
	case *logical.Unnest:
		return names.List("unnest ", n.Lists) + map[bool]string{true: ", keeping empty lists"}[n.KeepsEmpty]
	case *logical.Ref:
		return fmt.Sprint("read result ", n.ID, names.List(": ", n.Out))
	case *logical.Filter:
		return "filter " + names.Format(n.Condition)
	case *logical.Join:
		line := string(n.Kind) + " join" + names.List(" on ", n.Keys(0)) + names.List(" = ", n.Keys(1))
		if n.Condition != nil {
			line += " where " + names.Format(n.Condition)
		}
		return line
	case *logical.Aggregate:
		return "aggregate" + names.List(" ", n.Columns()[len(n.Keys):]) + names.List(" by ", n.Keys)
	case *logical.Window:
		return "window" + names.List(" by ", n.Keys)
	case *logical.Sort:
		return fmt.Sprint("sort", names.List(" by ", logical.SortColumns(n.Order)), ", keeping ", n.Keep)
	}
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", n), "*logical."))
}
