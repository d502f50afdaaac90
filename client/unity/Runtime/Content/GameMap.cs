using System;
using System.Collections.Generic;

namespace Muster
{
    /// <summary>A Tiled map. Positions are in pixels from its top left corner, with y downward.</summary>
    public sealed class GameMap
    {
        const uint Flips = 0xfu << 28;

        internal static readonly IReadOnlyDictionary<string, object> NoProperties = new Dictionary<string, object>();

        /// <summary>"orthogonal", "isometric", "staggered" or "hexagonal".</summary>
        public readonly string Orientation = "";
        /// <summary>In tiles.</summary>
        public readonly int Width;
        public readonly int Height;
        /// <summary>In pixels.</summary>
        public readonly int TileWidth;
        public readonly int TileHeight;
        /// <summary>Tiled's custom properties: each a string, a double, a bool, or another such dictionary for a class.</summary>
        public readonly IReadOnlyDictionary<string, object> Properties = NoProperties;
        /// <summary>In drawing order. One inside a group is named GROUP/LAYER.</summary>
        public readonly IReadOnlyList<MapLayer> Layers = Array.Empty<MapLayer>();
        public readonly IReadOnlyList<MapTileset> Tilesets = Array.Empty<MapTileset>();

        internal GameMap(ContentReader json)
        {
            for (string key = json.FirstKey(); key != null; key = json.NextKey())
            {
                switch (key)
                {
                    case "orientation": Orientation = json.ReadString(); break;
                    case "width": Width = json.ReadInt(); break;
                    case "height": Height = json.ReadInt(); break;
                    case "tile_width": TileWidth = json.ReadInt(); break;
                    case "tile_height": TileHeight = json.ReadInt(); break;
                    case "properties": Properties = json.ReadObject(); break;
                    case "layers": Layers = json.ReadList(item => new MapLayer(item)); break;
                    case "tilesets": Tilesets = json.ReadList(item => new MapTileset(item)); break;
                    default: json.Skip(); break;
                }
            }
        }

        /// <summary>Returns the first layer of that name, or an empty one.</summary>
        public MapLayer Layer(string name)
        {
            for (int i = 0; i < Layers.Count; i++)
            {
                if (Layers[i].Name == name) return Layers[i];
            }
            return new MapLayer();
        }

        /// <summary>Returns the class and the properties of a tile of a layer, however it is flipped.</summary>
        public MapTile Tile(uint id)
        {
            id &= ~Flips;
            foreach (MapTileset set in Tilesets)
            {
                foreach (MapTile tile in set.Tiles)
                {
                    if (tile.Id == id) return tile;
                }
            }
            return new MapTile(id);
        }
    }

    /// <summary>Has either tiles or objects.</summary>
    public sealed class MapLayer
    {
        public readonly string Name = "";
        public readonly string Class = "";
        public readonly IReadOnlyDictionary<string, object> Properties = GameMap.NoProperties;
        /// <summary>A global tile id for each cell, row by row, or 0. Its top four bits are Tiled's flips.</summary>
        public readonly IReadOnlyList<uint> Tiles = Array.Empty<uint>();
        public readonly IReadOnlyList<MapObject> Objects = Array.Empty<MapObject>();

        internal MapLayer() { }

        internal MapLayer(ContentReader json)
        {
            for (string key = json.FirstKey(); key != null; key = json.NextKey())
            {
                switch (key)
                {
                    case "name": Name = json.ReadString(); break;
                    case "class": Class = json.ReadString(); break;
                    case "properties": Properties = json.ReadObject(); break;
                    case "tiles": Tiles = json.ReadList(item => item.ReadUInt()); break;
                    case "objects": Objects = json.ReadList(item => new MapObject(item)); break;
                    default: json.Skip(); break;
                }
            }
        }
    }

    /// <summary>One object of a layer. Its position includes the offsets of its layer and groups.</summary>
    public sealed class MapObject
    {
        public readonly int Id;
        public readonly string Name = "";
        public readonly string Class = "";
        /// <summary>"rectangle", "ellipse", "point", "polygon", "polyline", "tile" or "text".</summary>
        public readonly string Shape = "";
        public readonly double X;
        public readonly double Y;
        public readonly double Width;
        public readonly double Height;
        /// <summary>In degrees clockwise, around X and Y.</summary>
        public readonly double Rotation;
        /// <summary>The corners of a polygon or a polyline, from X and Y.</summary>
        public readonly IReadOnlyList<MapPoint> Points = Array.Empty<MapPoint>();
        /// <summary>The global id of a tile object.</summary>
        public readonly uint Tile;
        public readonly IReadOnlyDictionary<string, object> Properties = GameMap.NoProperties;

        internal MapObject(ContentReader json)
        {
            for (string key = json.FirstKey(); key != null; key = json.NextKey())
            {
                switch (key)
                {
                    case "id": Id = json.ReadInt(); break;
                    case "name": Name = json.ReadString(); break;
                    case "class": Class = json.ReadString(); break;
                    case "shape": Shape = json.ReadString(); break;
                    case "x": X = json.ReadDouble(); break;
                    case "y": Y = json.ReadDouble(); break;
                    case "width": Width = json.ReadDouble(); break;
                    case "height": Height = json.ReadDouble(); break;
                    case "rotation": Rotation = json.ReadDouble(); break;
                    case "points": Points = json.ReadList(item => new MapPoint(item)); break;
                    case "tile": Tile = json.ReadUInt(); break;
                    case "properties": Properties = json.ReadObject(); break;
                    default: json.Skip(); break;
                }
            }
        }
    }

    /// <summary>Is in pixels.</summary>
    public sealed class MapPoint
    {
        public readonly double X;
        public readonly double Y;

        internal MapPoint(ContentReader json)
        {
            for (string key = json.FirstKey(); key != null; key = json.NextKey())
            {
                switch (key)
                {
                    case "x": X = json.ReadDouble(); break;
                    case "y": Y = json.ReadDouble(); break;
                    default: json.Skip(); break;
                }
            }
        }
    }

    /// <summary>Covers the global ids from First on.</summary>
    public sealed class MapTileset
    {
        public readonly string Name = "";
        public readonly uint First;
        /// <summary>Those that have a class or properties, sorted by id.</summary>
        public readonly IReadOnlyList<MapTile> Tiles = Array.Empty<MapTile>();

        internal MapTileset(ContentReader json)
        {
            for (string key = json.FirstKey(); key != null; key = json.NextKey())
            {
                switch (key)
                {
                    case "name": Name = json.ReadString(); break;
                    case "first": First = json.ReadUInt(); break;
                    case "tiles": Tiles = json.ReadList(item => new MapTile(item)); break;
                    default: json.Skip(); break;
                }
            }
        }
    }

    /// <summary>One tile of a tileset, by its global id.</summary>
    public sealed class MapTile
    {
        public readonly uint Id;
        public readonly string Class = "";
        public readonly IReadOnlyDictionary<string, object> Properties = GameMap.NoProperties;

        internal MapTile(uint id) { Id = id; }

        internal MapTile(ContentReader json)
        {
            for (string key = json.FirstKey(); key != null; key = json.NextKey())
            {
                switch (key)
                {
                    case "id": Id = json.ReadUInt(); break;
                    case "class": Class = json.ReadString(); break;
                    case "properties": Properties = json.ReadObject(); break;
                    default: json.Skip(); break;
                }
            }
        }
    }
}
