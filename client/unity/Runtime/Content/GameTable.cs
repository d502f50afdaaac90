using System;
using System.Collections.Generic;
using Muster.V1;

namespace Muster
{
    /// <summary>A value that is worked out once for each version of the data, such as an index or a grid.</summary>
    public sealed class Derived<T>
    {
        readonly Func<GameData, T> derive;

        public Derived(Func<GameData, T> derive)
        {
            if (derive == null) throw new ArgumentNullException(nameof(derive));
            this.derive = derive;
        }

        /// <summary>Returns the value, or throws what the function throws. Later calls allocate nothing.</summary>
        /// <exception cref="GameDataException">Data is null, as it is for a game that has none.</exception>
        public T Of(GameData data)
        {
            if (data == null) throw new GameDataException("there is no game data; the server has named none");
            return data.Memo(this, derive);
        }
    }

    /// <summary>
    /// Reads one table of any version. It is parsed when it is first read, on that thread. Columns that this build
    /// does not know are passed over, and those that the data lacks are zero. Every method throws
    /// <see cref="GameDataException"/> if the table is missing, or if a column holds another type.
    /// </summary>
    public sealed class GameTable<TId, TRow> where TRow : class
    {
        readonly Derived<Rows> parsed;

        /// <summary>Is for generated code.</summary>
        public GameTable(string name, Func<ContentReader, TRow> read, Func<TRow, TId> id)
        {
            parsed = new Derived<Rows>(data =>
            {
                var rows = new Rows { All = data.Read(BundleKind.Table, name, json => json.ReadList(read)) };
                foreach (TRow row in rows.All) rows.ById[id(row)] = row;
                return rows;
            });
        }

        /// <summary>Returns the rows in the designer's order.</summary>
        public IReadOnlyList<TRow> All(GameData data) { return parsed.Of(data).All; }

        /// <summary>Returns the row with this id, or null.</summary>
        public TRow Get(GameData data, TId id)
        {
            Rows rows = parsed.Of(data);
            return id != null && rows.ById.TryGetValue(id, out TRow row) ? row : null;
        }

        sealed class Rows
        {
            public IReadOnlyList<TRow> All;
            public readonly Dictionary<TId, TRow> ById = new Dictionary<TId, TRow>();
        }
    }
}
