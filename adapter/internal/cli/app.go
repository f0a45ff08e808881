package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/trace"
	"acpbridge/sandbox"
)

// An app is one run of the program.
type app struct {
	name, version, commit string
	process               Surroundings
	stdout, stderr        *console.Output

	// The flags that every command takes.
	configFile, agent, permissions, view string
	logLevel, logFile, traceFile         string
	roots                                []string
}

// A bridge is what a command works with.
type bridge struct {
	config  *config.Config
	log     *slog.Logger
	secrets trace.Secrets
	trace   *trace.Trace // nil without --trace
	pool    *session.Pool
}

// loadConfig applies the flags over the file. If the file is at fault, the
// result refuses every turn with that fault, which its Err returns.
func (a *app) loadConfig() (*config.Config, error) {
	dirs, err := config.UserDirs(a.process.getenv)
	if err != nil {
		return nil, err
	}
	c := config.Load(a.path(dirs, cmp.Or(a.configFile, a.process.getenv("ACP_BRIDGE_CONFIG"))), dirs)
	c.Permissions = cmp.Or(config.Permissions(a.permissions), c.Permissions)
	if a.view != "" {
		c.SetView(config.View(a.view))
	}
	for _, root := range a.roots {
		if err := c.AddRoot(a.path(dirs, root)); err != nil {
			return nil, usagef("--root: %w", err)
		}
	}
	if a.agent != "" && c.Err() == nil {
		if _, err := c.Agent(a.agent); err != nil {
			return nil, err
		}
		c.DefaultAgent = a.agent
	}
	return c, nil
}

// reloadConfig reads the file again for a turn. The roots stay as they were resolved at the start.
func (a *app) reloadConfig(b *bridge) (*config.Config, error) {
	flags := *a
	flags.roots = nil
	c, err := flags.loadConfig()
	if err != nil {
		return nil, err
	}
	if errors.Is(c.Err(), fs.ErrNotExist) { // A host may remove the file that it named.
		return b.config, nil
	}
	c.Roots = b.config.Roots
	b.secrets.Add(secrets(c, nil)...)
	return c, nil
}

// path makes a path from the command line absolute, if there is one and the current directory is known.
func (a *app) path(dirs config.Dirs, path string) string {
	if path = dirs.Expand(path); path == "" || filepath.IsAbs(path) {
		return path
	}
	dir, _ := a.process.Getwd() // Whoever opens the path reports the fault.
	return filepath.Join(dir, path)
}

// withBridge calls f if the configuration is sound.
func (a *app) withBridge(f func(context.Context, *bridge) error) error {
	return a.withAnyBridge(func(ctx context.Context, b *bridge) error {
		if err := b.config.Err(); err != nil {
			return err
		}
		err := f(ctx, b)
		if errors.Is(err, context.Canceled) && ctx.Err() != nil {
			return exitStatus(exitCancelled)
		}
		return err
	})
}

// withAnyBridge calls f with a context that a signal ends, and returns once
// every agent has gone.
func (a *app) withAnyBridge(f func(context.Context, *bridge) error) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	var logTo io.Writer = a.stderr
	level := slog.LevelWarn
	if a.logFile != "" {
		file, err := appendTo(a.path(c.Dirs, a.logFile))
		if err != nil {
			return usagef("--log-file: %w", err)
		}
		defer file.Close()
		logTo, level = file, slog.LevelInfo
	}
	if a.logLevel != "" {
		if err := level.UnmarshalText([]byte(a.logLevel)); err != nil {
			return usagef("--log-level: %w", err)
		}
	}
	b := &bridge{config: c}
	b.secrets.Add(secrets(c, a.process.Environ)...)
	b.log = slog.New(slog.NewTextHandler(logTo, &slog.HandlerOptions{Level: level, ReplaceAttr: b.secrets.MaskAttr}))
	options := session.Options{Config: c, Log: b.log, Version: a.version, Program: a.name}
	options.Reload = func() (*config.Config, error) { return a.reloadConfig(b) }
	if a.traceFile != "" {
		file, err := appendTo(a.path(c.Dirs, a.traceFile))
		if err != nil {
			return usagef("--trace: %w", err)
		}
		defer file.Close()
		b.trace = trace.New(file, &b.secrets)
		options.Tap = b.trace.Tap
		defer func() {
			if err := b.trace.Err(); err != nil {
				b.log.Warn("the trace is incomplete", "error", err)
			}
		}()
	}

	ctx, again, stop := watchSignals()
	defer stop()
	var sweep conc.WaitGroup
	defer sweep.Wait()
	sweep.Go(func() {
		if ended := sandbox.Sweep(); len(ended) > 0 {
			b.log.Info("ended processes that an earlier bridge left behind", "pids", ended)
		}
	})
	b.pool = session.NewPool(options)
	defer context.AfterFunc(again, b.pool.Kill)()
	defer b.pool.Close()
	defer context.AfterFunc(ctx, func() {
		a.stdout.Hurry()
		a.stderr.Hurry()
		b.pool.Hurry()
	})()
	return f(ctx, b)
}

// appendTo appends, because a host may start several bridges with the same flags.
func appendTo(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write there: %w", err)
	}
	return file, nil
}
