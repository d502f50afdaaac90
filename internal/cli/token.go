package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func tokenCommand() *cobra.Command {
	var cluster target
	c := &cobra.Command{
		Use:     "token",
		Short:   "Print the admin API's token",
		Example: `  curl -H "Authorization: Bearer $(muster token)" http://127.0.0.1:7190/v1/nodes`,
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			token, err := cluster.token()
			if err == nil {
				_, err = fmt.Fprintln(c.OutOrStdout(), token)
			}
			return err
		},
	}
	cluster.register(c)
	return c
}

func (t *target) token() (string, error) {
	s, data, err := t.resolve()
	switch {
	case err != nil:
		return "", err
	case data != "":
		admin, err := data.find()
		return admin.Token, err
	case s.Admin.Token != "":
		return s.Admin.Token, nil
	}
	keys, err := s.keys()
	if err != nil {
		return "", err
	}
	return keys.AdminToken(), nil
}
