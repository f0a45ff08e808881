package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"acpbridge/acp"
)

// has reports whether the process has a value for a variable.
func (proc *process) has(variable string) bool {
	return slices.ContainsFunc(proc.env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return name == variable && value != ""
	})
}

// losesKeyring reports whether containment hides a keyring that the agent would reach by hand.
func (proc *process) losesKeyring() bool { return proc.launch.place.Contained && sessionBus() != "" }

// passKey gives a contained agent its own key from the keyring, which holds too much else to be shown whole.
func (proc *process) passKey(ctx context.Context) {
	entry := proc.launch.agent.Keyring
	if entry.Variable == "" || proc.has(entry.Variable) || !proc.losesKeyring() {
		return
	}
	key, err := readKeyring(ctx, entry)
	if err != nil {
		proc.log.Debug("no key from the keyring", "error", err)
		return
	}
	proc.env = append(proc.env, entry.Variable+"="+key)
}

func (proc *process) keyringHint() string {
	if !proc.losesKeyring() {
		return ""
	}
	return fmt.Sprintf("\nIt ran contained, where the desktop's keyring is hidden. If its login is kept there, "+
		"set its key as a variable, or list the socket of the session bus in readable under [agents.%s].", proc.launch.agent.Name)
}

// loginKey returns the variable whose key can log the agent in, or nothing.
func (proc *process) loginKey() string {
	login := proc.launch.agent.KeyLogin
	offered := slices.ContainsFunc(proc.conn.Agent().AuthMethods, func(m acp.AuthMethod) bool { return m.ID == login.Method })
	if i := slices.IndexFunc(login.Variables, proc.has); offered && i >= 0 {
		return login.Variables[i]
	}
	return ""
}

// withKeyLogin opens a conversation. If the agent needs a login that a key in its environment
// gives, it logs in and tries again.
func (x *exchange) withKeyLogin(ctx context.Context, open func() (*acp.Session, error)) (*acp.Session, error) {
	conversation, err := open()
	variable := x.proc.loginKey()
	if !errors.Is(err, acp.ErrAuthRequired) || variable == "" {
		return conversation, err
	}
	if failure := x.proc.conn.Authenticate(ctx, x.Config.KeyLogin.Method); failure != nil {
		return nil, errors.Join(fmt.Errorf("it refused the key in %s: %w", variable, failure), err)
	}
	x.Report.Note(fmt.Sprintf("%s was logged in with the key in %s. It has stored that key, and uses it until you log out.", x.Config.Name, variable))
	return open()
}
