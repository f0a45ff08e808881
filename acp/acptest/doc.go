// Package acptest is an ACP agent that follows a script, for testing clients.
// It runs in the test's process ([Start]) or as a program ([Main]), and shares
// no code with package acp.
//
// # Scripts
//
// A script has one command on each line; # starts a comment line. This one
// asks to edit a file, and its second process cannot resume:
//
//	ask edit "Edit a.go" path=a.go
//	if allow write a.go "package a\n"
//	say You chose $result.
//
//	on resume run 2
//	fail -32603 the session is lost
//
// "on STEP" starts the commands for a step, and those before the first "on" are
// for prompt. A request is answered in the usual way after its last command,
// unless one has answered it. The steps are the methods initialize,
// authenticate, logout, new, load, resume, close, delete, prompt, set_mode,
// set_model, set_config_option, steering and cancel, and also start (before
// anything is read) and login (the program was given arguments, as for a
// terminal login).
//
// Conditions may follow the step. Of the sections that fit, the one with the
// most conditions runs, and of those the first.
//
//	on prompt 2          the second prompt of this process
//	on prompt "tests"    a prompt that contains this text
//	on prompt run 2      any prompt of the second process to run this script
//
// Words are split at spaces, unless in Go's double quotes or backquotes. TEXT
// and JSON are the rest of the line. A relative PATH is under the session's
// directory. These are replaced anywhere: $prompt (its text blocks), $result
// (of the last command that has one; "error CODE: MESSAGE" if it failed), $cwd,
// $session, $turn, $run, $pid, $model, $mode, $effort, $terminal (the last one
// created) and ${env.NAME}.
//
// # Declarations
//
// These may stand anywhere, and the first value is the current one.
//
//	can WORD...            replaces the default: load resume close delete logout
//	                       image audio embed http sse ("can nothing" is allowed)
//	also steer             takes prompts during a turn; see wait steer
//	protocol 2             speaks version 2 if asked. The commands stay the same,
//	                       but a prompt is accepted before the first that is not
//	                       fail, and its answer becomes the idle state
//	option ID VALUE...     a config option
//	modes VALUE...         the older modes field, with session/set_mode
//	models VALUE...        the older models field, with session/set_model
//	commands NAME...       slash commands, listed after a session opens
//	auth ID [ARG...]       a login method; with arguments, a terminal one
//	ignore term|eof...     outlive SIGTERM, or the end of the input
//
// # Updates
//
//	say TEXT, think TEXT   a message or thought chunk
//	chunks N TEXT          N message chunks, as fast as possible
//	big N                  one chunk of N bytes
//	tool KIND TITLE [KEY=VALUE...]
//	                       a tool call; keys are id, status, path, command, input
//	                       (JSON), text, and old and new for a diff of path
//	output TEXT            the last tool call's output
//	done [STATUS]          ends the last tool call
//	plan STATUS:STEP...    a plan
//	mode VALUE             the agent changes its own mode
//	compact                summarises the history
//	state STATE            running or idle, in version 2
//	subagent ID STATE      a subagent's session is running or idle
//	as ID COMMAND          sends COMMAND's update or request for that session
//	update JSON            any update
//
// # Requests to the client
//
//	read PATH [LINE [LIMIT]]   the result is the text
//	write PATH TEXT            the result is "ok"
//	ask KIND TITLE [KEY=VALUE...]
//	                           asks permission for a call, as in tool; "" leaves
//	                           KIND or TITLE out, and options=KIND,KIND limits
//	                           the options. The result is allow, always, reject,
//	                           never or cancelled. choices=Drop,Keep offers
//	                           these and reject, with ids in lower case
//	quiz QUESTION CHOICE...    asks as Qwen Code does, inside a permission
//	                           request; the result is the answer, or as for ask
//	choose MESSAGE CHOICE...   asks as Claude does, with a form; the result is
//	                           the answer's JSON
//	terminal COMMAND [ARG...]  runs it through terminal/*; the result is its output
//	form MESSAGE FIELD...      elicits strings; the result is the answer's JSON
//	visit MESSAGE URL          elicits a visit
//	call METHOD [JSON]         any request; sessionId is added if missing
//	notify METHOD [JSON]       any notification
//	nowait COMMAND             sends COMMAND's request and goes on
//	await                      waits for that answer; the result is its JSON
//	withdraw                   sends $/cancel_request for it, then awaits
//
// # The agent's own tools
//
//	cat PATH, exists PATH      the result is the text; yes or no
//	put PATH TEXT, append PATH TEXT, replace PATH OLD NEW, rm PATH, mv PATH PATH
//	sh TEXT                    runs a shell line; the result is its output
//	spawn TEXT                 starts one in a session of its own; the result is its pid
//
// # Answers
//
// The first three answer at once, and the commands after them still run. That is
// how an agent goes on between turns.
//
//	stop REASON            the default is end_turn, or cancelled after a cancel
//	reply [JSON]           the usual result with these members; null removes one
//	fail CODE TEXT         an error; TEXT in braces is its data. This also ends the section
//	again                  repeats the answer
//	usage INPUT OUTPUT     puts token counts into the coming answer
//
// # Control and faults
//
//	if WORD COMMAND, unless WORD COMMAND   tests whether the result is WORD
//	obey                   runs the prompt's text as commands
//	wait cancel            until the turn is cancelled
//	wait steer             until a prompt joins the turn; the result is its text
//	wait file PATH         until the file exists, or the turn is cancelled
//	sleep DURATION         or until the turn is cancelled
//	hang                   for ever, through a cancel too
//	deaf                   stops reading
//	flood chunks|requests|stdout|stderr|line
//	                       for ever; line is one line without end
//	print TEXT             a raw line on standard output
//	stray TEXT             the same without the line's end
//	stderr TEXT            a line on standard error
//	exit CODE              at once
package acptest
