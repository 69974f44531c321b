package aggregate

// Add does what a line in the table of functions would.
func Add(name string, bind func(Call) (Function, error)) { functions[name] = bind }
