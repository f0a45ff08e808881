//go:build !linux

package agent

import (
	"context"
	"errors"

	"acpbridge/adapter/internal/config"
)

// Only Linux contains agents, so elsewhere they reach the keyring themselves.

func sessionBus() string { return "" }

func readKeyring(context.Context, config.KeyringEntry) (string, error) {
	return "", errors.ErrUnsupported
}
