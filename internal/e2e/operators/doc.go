// Package operators tests the admin API's tasks, the boards and the delivery of results
// across real processes. Its test binary is also the game that those processes run.
package operators
