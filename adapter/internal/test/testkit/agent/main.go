// Agent is the scripted agent of package acptest as a program, for tests.
package main

import "acpbridge/acp/acptest"

func main() { acptest.Main() }
