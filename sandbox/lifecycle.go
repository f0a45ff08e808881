package sandbox

// Init must be the first call in the main function, or the TestMain, of a
// program that starts commands with this package.
//
// Each command runs under a supervisor, which is the same program again. It
// holds a pipe from its parent and ends the command's whole tree when that pipe
// closes. In a supervisor, Init does that work and never returns. On Windows a
// job object takes the supervisor's place, and Init does nothing.
func Init() { superviseIfAsked() }

// Nested reports whether this process runs below a command that was started
// with this package, even if its environment was emptied on the way. A bridge
// that is nested should start no agent, or each agent may start another bridge.
func Nested() bool { return nested() }

// Sweep kills what is left of trees whose bridge and supervisor have both died,
// and returns the ids of those processes. It knows them only by a marker in
// their environment, and spares them unless the bridge that it names is
// provably dead. Since it reads every process's environment, it is best run in
// the background. On Windows, where nothing outlasts its job, it does nothing.
func Sweep() (ended []int) { return sweep() }
