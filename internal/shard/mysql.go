package shard

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/muster/muster/internal/config"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// maxConnections is per process and shard. Nine processes with two shards
	// on one server stay within MySQL's default of 151.
	maxConnections = 8
	dialTimeout    = 5 * time.Second
	// ioTimeout catches a COMMIT, during which the driver ignores its context.
	ioTimeout = 15 * time.Second
	// The server drops a connection that is silent for serverIdleSeconds. That
	// frees the locks of a node frozen inside a transaction, which would else keep
	// its actors from a new owner. The pool closes its own idle ones well before.
	serverIdleSeconds = "15"
	poolIdleTime      = 5 * time.Second
)

// The server's error numbers.
const (
	codeTooManyConnections = 1040
	codeDatabaseDenied     = 1044
	codeAccessDenied       = 1045
	codeNoDatabase         = 1049
	codeShuttingDown       = 1053
	codeDeadlock           = 1213
	codeLoginDenied        = 1698
	codeInsecureTransport  = 3159
)

// Settings is the `mysql` key.
type Settings struct {
	// Shards holds one `USER:PASSWORD@tcp(HOST:PORT)/DATABASE` for each [shard](storage.md). The
	// order is part of the stored map.
	Shards []string `yaml:"shards" secret:"true"`
	// Password is for the shards that hold none.
	Password string `yaml:"password"`
	// TLS holds for every shard, whatever `tls` option it has.
	TLS config.TLS `yaml:"tls"`
}

// Validate checks the form of each entry. An empty list passes, since only some
// roles need MySQL.
func (s Settings) Validate() error {
	var errs []error
	for i, dsn := range s.Shards {
		if _, err := parseDSN(dsn); err != nil {
			errs = append(errs, fmt.Errorf("shards[%d]: %w", i, err))
		}
	}
	return errors.Join(errs...)
}

// OpenMySQL connects to every shard, creates a missing database if the user may,
// migrates, and checks the list against the stored map. ctx bounds only the
// opening. A server that cannot be reached gives CODE_UNAVAILABLE.
func OpenMySQL(ctx context.Context, s Settings, log *slog.Logger) (*Set, error) {
	if len(s.Shards) == 0 {
		return nil, errNoShards
	}
	return s.list(ctx, log, serving).open(ctx, log)
}

var errNoShards = errors.New("mysql.shards is not set: list at least one database, such as root@tcp(127.0.0.1:3306)/muster_0")

// purpose is what shards are opened for.
type purpose int

const (
	serving   purpose = iota
	migrating         // waits as long as a whole table takes
	looking           // creates no database
)

func (s Settings) list(ctx context.Context, log *slog.Logger, p purpose) list {
	return list{len(s.Shards), func(i int) (*database, error) {
		cfg, err := parseDSN(s.Shards[i])
		if err != nil {
			return nil, fmt.Errorf("mysql.shards[%d]: %w", i, err)
		}
		if err := s.secure(cfg); err != nil {
			return nil, err
		}
		if cfg.Logger = (driverLog{cmp.Or(log, slog.Default())}); p == migrating {
			cfg.ReadTimeout, cfg.WriteTimeout = 0, 0
		}
		d := &database{name: fmt.Sprintf("mysql.shards[%d] at %s/%s", i, cfg.Addr, cfg.DBName)}
		d.pool, err = connect(ctx, cfg, &d.guard)
		if mysqlCode(err) == codeNoDatabase {
			if p == looking {
				return nil, fmt.Errorf("%s does not exist; correct its name, or start a node, which creates it", d.name)
			}
			if err = createDatabase(ctx, cfg); err == nil {
				d.pool, err = connect(ctx, cfg, &d.guard)
			}
		}
		if err != nil {
			return nil, openError(d.name, cfg.TLS != nil, err)
		}
		d.db, err = gorm.Open(gormmysql.New(gormmysql.Config{Conn: d.pool, SkipInitializeWithVersion: true}), gormConfig())
		if err != nil {
			return nil, errors.Join(err, d.pool.Close())
		}
		return d, nil
	}}
}

// secure adds the password and the TLS that all shards share.
func (s Settings) secure(cfg *mysql.Config) error {
	cfg.Passwd = cmp.Or(cfg.Passwd, s.Password)
	secure, err := s.TLS.Client("mysql.tls")
	if secure != nil {
		cfg.TLS, cfg.AllowFallbackToPlaintext = secure, false // the connector fills in the host's name
	}
	return err
}

// parseDSN adds what the queries rely on. Its errors repeat no part of the
// text: in a malformed one, any part may be the password.
func parseDSN(dsn string) (*mysql.Config, error) {
	const form = "write USER:PASSWORD@tcp(HOST:PORT)/DATABASE"
	if scheme, _, ok := strings.Cut(dsn, "://"); ok && (scheme == "mysql" || scheme == "mariadb" || strings.HasPrefix(scheme, "jdbc:")) {
		return nil, errors.New("a URL is not understood; " + form)
	}
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil || !strings.HasPrefix(cfg.Net, "tcp") && cfg.Net != "unix" {
		return nil, errors.New("the address or an option after it is malformed; " + form)
	}
	if cfg.DBName == "" {
		return nil, errors.New("it names no database; " + form)
	}
	cfg.ClientFoundRows = true   // or an update that changes nothing looks fenced
	cfg.InterpolateParams = true // one round trip for a statement, not three
	cfg.RejectReadOnly = true    // reconnect when a failover has demoted the server
	cfg.Timeout = cmp.Or(cfg.Timeout, dialTimeout)
	cfg.ReadTimeout = cmp.Or(cfg.ReadTimeout, ioTimeout)
	cfg.WriteTimeout = cmp.Or(cfg.WriteTimeout, ioTimeout)
	err = cfg.Apply(
		mysql.Charset("utf8mb4", ""), // interpolation is unsafe in some others
		mysql.AddParam("autocommit", "1"),
		mysql.AddParam("wait_timeout", cmp.Or(cfg.Params["wait_timeout"], serverIdleSeconds)),
	)
	return cfg, err
}

func connect(ctx context.Context, cfg *mysql.Config, g *guard) (*sql.DB, error) {
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(guardedConnector{connector, g})
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	pool.SetConnMaxIdleTime(poolIdleTime)
	ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
	defer cancel()
	if err := pool.PingContext(ctx); err != nil {
		_ = pool.Close()
		return nil, err
	}
	return pool, nil
}

func createDatabase(ctx context.Context, cfg *mysql.Config) error {
	server := cfg.Clone()
	server.DBName = ""
	pool, err := connect(ctx, server, new(guard))
	if err != nil {
		return err
	}
	defer pool.Close()
	_, err = pool.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS `"+strings.ReplaceAll(cfg.DBName, "`", "``")+"`")
	return err
}

// openError says what to do, and has CODE_UNAVAILABLE if waiting may be enough.
func openError(name string, secured bool, err error) error {
	advice, mayPass := "check that entry of mysql.shards", false
	switch mysqlCode(err) {
	case 0, codeShuttingDown:
		advice, mayPass = "check that MySQL runs at that address and can be reached from here", true
		if secured { // a server may hang up before its alert is read
			advice += ", and that it trusts the certificate in mysql.tls"
		}
	case codeTooManyConnections:
		advice, mayPass = fmt.Sprintf("raise the server's max_connections: each process takes up to %d for each shard", maxConnections), true
	case codeAccessDenied, codeLoginDenied:
		advice = "check the user and the password, and set mysql.tls if the server or the user requires TLS"
	case codeInsecureTransport:
		advice = "set mysql.tls.ca_file, or mysql.tls.enabled"
	case codeDatabaseDenied, codeNoDatabase:
		advice = "create the database and grant this user all privileges on it"
	}
	if errors.Is(err, mysql.ErrNoTLS) {
		advice, mayPass = "give the server a certificate, or turn mysql.tls off", false
	} else if known := config.TLSAdvice(err, "mysql.tls"); known != "" {
		advice, mayPass = known, false
	}
	if mayPass {
		return fmt.Errorf("%w (%s: %w); %s", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "cannot reach MySQL"), name, err, advice)
	}
	return fmt.Errorf("cannot open %s: %w; %s", name, err, advice)
}

// mysqlCode returns the server's error number, or 0 if err is not the server's.
func mysqlCode(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return e.Number
	}
	return 0
}

// driverLog takes the driver's remarks on broken connections. The calls that
// they concern return errors of their own.
type driverLog struct{ log *slog.Logger }

func (l driverLog) Print(v ...any) { l.log.Debug("mysql driver", "remark", fmt.Sprint(v...)) }
